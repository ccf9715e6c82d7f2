"""From a torch module and its prototypes to one ONNX file."""
