"""ROS bags. `recording` reads messages, `log` makes measurements of them, and `writer` writes MCAP.

rosbags encodes every message, and decodes all but those in `links`. The three containers are walked here,
front to back, since neither rosbags nor the `mcap` library reads a recording up to where a power loss cut it.
"""
