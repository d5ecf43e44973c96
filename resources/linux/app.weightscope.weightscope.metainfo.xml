<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>app.weightscope.weightscope</id>
  <name>Weightscope</name>
  <summary>Inspect, compare, convert and edit machine-learning checkpoints</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Weightscope opens safetensors, PyTorch, Hugging Face, distributed, DeepSpeed and GGUF checkpoints at once, sharded
      optimizer state included. It needs no Python, runs no pickle and works in little memory.
    </p>
    <ul>
      <li>Audit a checkpoint by eye, with histograms, heat maps and findings</li>
      <li>Compare two checkpoints, or follow a whole run</li>
      <li>Convert dtypes and formats, and unshard training state</li>
      <li>Edit keys, tensors and metadata, with undo</li>
    </ul>
  </description>
  <launchable type="desktop-id">weightscope.desktop</launchable>
  <provides>
    <binary>weightscope</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
