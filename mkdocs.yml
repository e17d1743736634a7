site_name: skerry
site_description: Symbolic regression, curve fitting, forecasting, system identification and L-system inference
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]

nav:
  - Getting started: index.md
  - Coming from other tools: coming-from.md
  - Finding a model:
      - A formula: formula.md
      - Prior knowledge: prior-knowledge.md
      - Fitting your model: fit.md
      - Forecasting one series: forecast.md
      - Many series: many-series.md
      - Differential equations: dynamics.md
      - L-systems: lsystem.md
      - The kind of process: discover.md
      - Diagnosing a series: diagnose.md
  - Using skerry:
      - Files and time: files.md
      - Formulas as text: grammar.md
      - Running a search: running.md
      - Results and reports: results.md
      - A cluster: cluster.md
  - Reference:
      - Python: api.md
      - Limits: limits.md
      - Benchmarks: benchmarks.md
      - Glossary: glossary.md
  - How it works:
      - Architecture: architecture.md
      - Islands: islands.md
      - The formula search: formula-search.md
      - The four papers: papers.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [user_client, shared]
          options:
            preload_modules: [skerry_shared]
            filters: ["!^_", "!^get_params$"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
