"""Store what the PyTorch Whisper of `transformers` gives for `sweep()`. Needs torch and transformers."""

import json
from pathlib import Path

import numpy as np

STEPS, COLUMNS = slice(0, None, 150), slice(0, None, 24)


def sweep():
    """30 s of a gliding, pulsing tone in a little noise."""
    t = np.arange(480_000) / 16_000
    tone = np.sin(2 * np.pi * (120 + 4 * t) * t) ** 3 * np.sin(2 * np.pi * 1.5 * t)
    return (0.2 * tone + np.random.default_rng(0).normal(0, 0.003, len(t))).astype(np.float32)


if __name__ == "__main__":
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    found = {}
    for size in ("tiny", "small"):
        log_mel = WhisperFeatureExtractor()(sweep(), sampling_rate=16_000, return_tensors="pt").input_features
        with torch.no_grad():
            output = WhisperModel.from_pretrained(f"openai/whisper-{size}").encoder(log_mel, output_hidden_states=True)
        means = torch.cat([state[0].mean(0) for state in output.hidden_states[1:]])
        found[size] = {
            "sequence": output.last_hidden_state[0, STEPS, COLUMNS].double().numpy().round(5).tolist(),
            "layer_means": means[COLUMNS].double().numpy().round(5).tolist(),
        }
    Path(__file__).with_name("whisper_reference.json").write_text(json.dumps(found) + "\n")
