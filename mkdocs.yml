site_name: crsom
site_description: Supervised self-organizing maps
theme:
  name: readthedocs
  highlightjs: false
nav:
  - First use: index.md
  - Worked examples: examples.md
  - Any model: any-model.md
  - Acting on a prediction: acting.md
  - Intervals, weights and time at risk: weights.md
  - Maps without labels: som.md
  - Reasons and clusters: reasons.md
  - Verdicts: verdicts.md
  - The page and figures: page.md
  - Reading a map: reading-a-map.md
  - Command line: command-line.md
  - Your data: your-data.md
  - Guesses: guesses.md
  - In production: production.md
  - Serving with ONNX: serving.md
  - Scale: scale.md
  - How it works: how-it-works.md
  - The papers: papers.md
  - Accuracy: accuracy.md
  - Performance: performance.md
  - From MiniSom or kohonen: coming-from.md
  - The model file: model-file.md
validation:
  anchors: warn
plugins:
  - search
hooks:
  - tools/reference.py
