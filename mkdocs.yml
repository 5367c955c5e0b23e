site_name: crsom
site_description: Supervised self-organizing maps
theme:
  name: readthedocs
  highlightjs: false
nav:
  - First use: index.md
  - Reading a map: reading-a-map.md
  - Command line: command-line.md
  - Your data: your-data.md
  - How it works: how-it-works.md
  - Scale: scale.md
  - The papers: papers.md
  - Accuracy: accuracy.md
  - Performance: performance.md
  - Benchmark tables: datasets.md
  - From MiniSom or kohonen: coming-from.md
  - The model file: model-file.md
  - API reference: reference.md
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
            merge_init_into_class: true
            show_root_heading: true
            show_source: false
            heading_level: 3
