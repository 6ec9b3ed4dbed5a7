"""Learning from few labels, beside embeddings, TF-IDF and SetFit."""
