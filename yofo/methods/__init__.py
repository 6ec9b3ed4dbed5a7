"""The kinds of model. Everything outside this package knows them by `protocol.Method` alone."""
