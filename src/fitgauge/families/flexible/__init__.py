"""The flexible model: a shrunk polynomial in transformed columns, held to the training range."""
