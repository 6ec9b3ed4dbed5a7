"""`make bench`: what an explanation costs, beside what people would use instead."""
