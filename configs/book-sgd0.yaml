# One stochastic pass in file order, as in Machine Learning in Action, chapter 5.
solver: sgd0
step: 0.01
iters: 1
init: ones
shuffle: false
average: false
scale: false
l2: 0
