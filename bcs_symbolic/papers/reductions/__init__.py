"""Earlier results to which the papers should reduce, known to us only as others quote them."""
