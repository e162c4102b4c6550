"""The layers that Keras lacks, and faster equals of some that it has."""
