# Batch gradient ascent as in Machine Learning in Action, chapter 5.
solver: grad-ascent
step: 0.001
iters: 500
init: ones
scale: false
l2: 0
