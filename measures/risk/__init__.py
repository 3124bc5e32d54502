"""One attack in each file, beside the searches that they use: records, isolation, repeats and predicates."""
