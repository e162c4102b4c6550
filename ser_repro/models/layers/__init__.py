"""The layers that Keras lacks. Each says in plain operations what it computes."""
