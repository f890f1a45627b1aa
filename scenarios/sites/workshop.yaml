# A made-up site: a store, a door of 1.2 m, a corridor with a corner, and a workshop.
image: workshop.png
resolution: 0.05
origin: [-0.3, -0.3, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
