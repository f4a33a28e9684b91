# DATA: choose an L1 penalty by five-fold cross-validation and print the weights as JSON.
suppressMessages(library(glmnet))
table <- data.table::fread(commandArgs(TRUE)[1], nThread = parallel::detectCores())
set.seed(0)
fit <- cv.glmnet(as.matrix(table[, !"y"]), table$y, family = "binomial", nfolds = 5)
terms <- c("intercept", setdiff(names(table), "y"))
pairs <- sprintf('"%s": %.17g', terms, as.numeric(coef(fit, s = "lambda.min")))
cat('{"coefficients": {', paste(pairs, collapse = ", "), "}}\n")
