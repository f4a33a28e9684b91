# 100 synthetic points in two overlapping classes.
data: ../datasets/testSet.txt
names: [x1, x2, y]
