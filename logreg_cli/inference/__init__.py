"""What a fit's curvature says: whether it is estimable, and how sure its coefficients are."""
