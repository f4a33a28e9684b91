# Three species of iris. Credits are in datasets/README.md.
data: ../datasets/iris.tsv
