"""What a narrow and a wide fit to one data set say."""
