# 100 synthetic points in two overlapping classes.
data: ../datasets/testSet.txt
