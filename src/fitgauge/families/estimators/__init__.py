"""Other people's estimators, with their simpler and more flexible relatives."""
