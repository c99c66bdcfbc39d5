"""The attributes that FilterPy's users set. Here setting one would do nothing, so each says what to write."""

from typing import Any, NoReturn


class _Refused:
    def __init__(self, advice: str) -> None:
        self.advice = advice

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type) -> Any:
        return self if instance is None else self.__set__(instance, None)

    def __set__(self, instance: Any, value: Any) -> NoReturn:
        raise AttributeError(f"{type(instance).__name__} has no {self.name}: {self.advice}")


class NoFilterPyAttributes:
    """A base of every filter. Unlike `__setattr__`, it costs a step no time."""

    x, P, P_inv, mean, covariance = (
        _Refused("read kf.belief.mean or .covariance, and write kf.belief = Gaussian(x, P)") for _ in range(5)
    )
    Q = _Refused("write kf.motion = kf.motion.with_noise(Q)")
    R, R_inv = (_Refused("write kf.sensor = kf.sensor.with_noise(R), or kf.update(z, R=R)") for _ in range(2))
    F, F_inv, B, fx = (_Refused("write kf.motion = LinearMotion(F, Q, B), or Motion(f, Q)") for _ in range(4))
    H, hx = (_Refused("write kf.sensor = LinearSensor(H, R), or Sensor(h, R)") for _ in range(2))
    dt = _Refused("write kf.predict(dt=dt)")
    alpha, beta, kappa, mu, M, residual_x, residual_z, x_mean, z_mean = (
        _Refused("give the filter and its models their options when you make them") for _ in range(9)
    )
