"""What every part stands on: errors, random streams, the dataset and its units, the encoding and the searches."""
