"""Fitting: the one loop for networks, and the linear and tree solvers. It takes values, and knows no method."""
