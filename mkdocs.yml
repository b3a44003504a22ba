site_name: sacrsa
site_description: Pragmatic language use as maximum-entropy reinforcement learning, with exact optima
use_directory_urls: false  # So that the site also opens from the disk.

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets: {check_paths: true, dedent_subsections: true}
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            extensions: [scripts/fence_examples.py]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_toc_entry: false
            show_source: false

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/your-agent.md
      - tutorials/your-language.md
      - tutorials/your-lexicon.md
      - tutorials/your-sentences.md
  - Ideas: [theory.md, walkthrough.md]
  - Games and RSA: [games.md, files.md, text.md, catalogue.md, rsa.md, latents.md, fitting.md]
  - Environments: [environments.md, listeners.md, sentences.md, signalling.md]
  - Agents: [agents.md, tables.md, sac.md, sac-rsa.md, baselines.md, recipes.md, checking.md]
  - Experiments: [commands.md, sweeps.md, suite.md, plots.md, study.md, grpo.md]
  - The project: [performance.md, architecture.md]
  - Reference: [api/gym.md, api/agents.md]
