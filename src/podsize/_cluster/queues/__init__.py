"""The objects of Kueue and Volcano, as the input and the cluster give them."""
