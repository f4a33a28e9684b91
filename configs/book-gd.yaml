# Plain gradient descent on the mean loss.
solver: gd
step: 0.01
tol: 1e-8
iters: 10000
init: zeros
scale: false
l2: 0
