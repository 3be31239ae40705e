"""What krait adds to Python: krait.snapshot, and the code behind -X classic and --explore."""
