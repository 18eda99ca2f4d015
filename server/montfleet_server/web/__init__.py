"""HTTP. It parses requests and shows answers; the layers below decide."""
