import numpy as np
import pytest
from scipy.stats import multivariate_normal

from wayfix.filters.kernels import corrector, propagator, sampler, scorer

P = np.array([[2.0, 0.3, 0.1], [0.3, 1.0, -0.2], [0.1, -0.2, 0.5]])
H, R, INNOVATION = ((1.0, 0.5, 0.0), (-0.3, 2.0, 1.0)), np.array([[0.2, 0.05], [0.05, 0.1]]), (0.4, -0.7)


def test_a_correction_and_its_score_are_the_textbooks():
    S = H @ P @ np.transpose(H) + R
    gain = P @ np.transpose(H) @ np.linalg.inv(S)
    scores = INNOVATION @ np.linalg.solve(S, INNOVATION), multivariate_normal(cov=S).logpdf(INNOVATION)
    mean, covariance = np.ones(3), P.copy()
    assert scorer(3, 2)(covariance, INNOVATION, H, R) == pytest.approx(scores)
    assert corrector(3, 2)(mean, covariance, INNOVATION, H, R, np.inf) == pytest.approx(scores)
    assert mean == pytest.approx(1 + gain @ INNOVATION)
    assert covariance == pytest.approx(P - gain @ S @ gain.T)


def test_a_covariance_is_propagated_in_place():
    F, covariance = np.array(H)[:, :2].copy(), R.copy()
    propagator(2)(covariance, F, R, covariance)
    assert covariance == pytest.approx(F @ R @ F.T + R)


def test_a_draw_is_the_mean_plus_choleskys_factor_times_the_normals():
    mean, normals = np.ones(3), np.array([0.3, -1.0, 2.0])
    sampler(3)(mean, P, normals)
    assert mean == pytest.approx(1 + np.linalg.cholesky(P) @ normals)
