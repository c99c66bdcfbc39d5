"""The grasping scene in MuJoCo: an arm at a table that carries a loose object past it."""
