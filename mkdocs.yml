# The manual as a site: `mkdocs serve`, or `mkdocs build`. A broken link or anchor fails the build.
site_name: coop
strict: true
validation:
  absolute_links: warn
  anchors: warn
  unrecognized_links: warn

# The site is built from the repository's root, so that the same relative links work on a git host.
# Zensical 0.1 reads this file too, but hangs if it is installed under that root, as in .venv.
docs_dir: .
site_dir: site
# All but these is left out. assets/ and search/ are the theme's own files.
exclude_docs: |
  /*
  !/assets/**
  !/search/**
  !/README.md
  !/CHANGELOG.md
  !/docs/**
  !/benchmarks/*.md
  !/benchmarks/*.py
  !/examples/*.py
  !/examples/ros/*
  !/examples/*.ipynb
  !/coop/**/*.py

theme:
  name: material
  font: false  # the reader's own fonts: the site loads nothing from another host
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [docs/site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # the anchors that git hosts make

plugins:
  - same-dir
  - search:
      separator: '[\s\-.,:=()\[\]/`]+'  # so that `kp` finds `controller.kp`
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: {warn_missing_types: false, returns_multiple_items: false, returns_named_value: false}
            docstring_section_style: list
            filters: ["!^_", "!^(held_blocks|numba_type)$"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - README.md
      - docs/install.md
      - docs/gallery.md
      - docs/glossary.md
  - Guides:
      - docs/guides/carry_with_my_robots.md
      - docs/guides/map_stability.md
      - docs/tutorial.md
      - docs/guides/publish_a_law.md
      - docs/guides/write_an_nmpc.md
      - docs/guides/plan_a_move.md
      - docs/guides/run_a_ros_node.md
  - Input:
      - docs/commands.md
      - docs/scenario.md
      - docs/formulas.md
      - docs/robots.md
      - docs/real_robots.md
      - docs/meshes.md
      - docs/sites.md
      - docs/tables.md
  - Physics:
      - docs/model.md
      - docs/grasps.md
      - docs/contact.md
      - docs/actuators.md
      - docs/flexible.md
      - docs/effects.md
  - Control:
      - docs/controllers.md
      - docs/distributed.md
      - docs/mpc.md
      - docs/planning.md
      - docs/gym.md
      - docs/ros.md
      - docs/standalone.md
  - Output:
      - docs/results.md
      - docs/stability.md
      - docs/linear.md
      - docs/feasibility.md
      - docs/views.md
      - docs/folders.md
  - Studies:
      - docs/sweeps.md
      - docs/tuning.md
      - docs/comparing.md
      - docs/derive.md
      - docs/identify.md
  - Python:
      - docs/notebooks.md
      - docs/api/running.md
      - docs/api/laws.md
      - docs/api/built_in.md
      - docs/api/studies.md
      - docs/api/model.md
  - Project:
      - docs/verification.md
      - docs/performance.md
      - benchmarks/README.md
      - docs/architecture.md
      - CHANGELOG.md
