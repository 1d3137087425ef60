"""The trained rankers: their labels, models, training and use."""
