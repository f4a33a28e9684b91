# Shuffled passes with a falling step, as in Machine Learning in Action, chapter 5.
solver: sgd1
step: 0.01
iters: 150
init: ones
average: false
scale: false
l2: 0
