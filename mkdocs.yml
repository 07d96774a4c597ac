# `make docs` gathers the pages into site/source, so that the same links work here and in the repository.
site_name: zoombench
docs_dir: site/source
site_dir: site/html
use_directory_urls: false
strict: true
theme: {name: readthedocs, custom_dir: scripts/site/theme, highlightjs: false, search_index_only: true}
hooks: [scripts/site/search_script.py]
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}
not_in_nav: /leaderboards/boards/*.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [scripts/field_comments.py]
            filters: ["!^_"]
            heading_level: 3
            merge_init_into_class: true
            members_order: source
            separate_signature: true
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true
nav:
  - README.md
  - Start: [docs/tutorial.md, docs/glossary.md, docs/why-numbers-differ.md]
  - Use:
      - docs/experiments.md
      - docs/data.md
      - docs/downloads.md
      - docs/cameras.md
      - docs/degradations.md
      - docs/protocols.md
      - docs/real-world.md
      - docs/zoom.md
      - docs/training.md
      - docs/losses.md
      - docs/basicsr.md
      - docs/runs.md
      - docs/sweeps.md
      - docs/clusters.md
      - docs/systems.md
      - docs/your-method.md
      - docs/python.md
  - Publish: [docs/publishing.md, docs/styles.md, docs/packs.md, docs/survey.md, leaderboards/boards/README.md]
  - Methods: [docs/zic.md, docs/zic-plus.md, docs/methods.md, docs/models.md, docs/comparisons.md, docs/costs.md, docs/ntire.md, docs/dual-lens.md]
  - Reference: [docs/api.md, docs/architecture.md, docs/speed.md, CHANGELOG.md, benchmark/datasets/corpus/README.md]
