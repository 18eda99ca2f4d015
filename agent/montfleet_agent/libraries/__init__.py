"""Outside libraries, installed by the operator, as contestants in rankings."""
