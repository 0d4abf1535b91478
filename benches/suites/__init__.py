"""One module per suite, each with a function `cases(inputs)`. See ../README.md."""
