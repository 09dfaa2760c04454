"""Plans the passes of packed Barrett products, where each word has a sign and a bias."""
