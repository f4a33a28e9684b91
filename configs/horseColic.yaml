# Did a horse with colic live? Credits are in datasets/README.md.
data: ../datasets/horseColicTraining.txt
test: ../datasets/horseColicTest.txt
names:
  - surgery
  - age
  - rectal_temperature
  - pulse
  - respiratory_rate
  - extremity_temperature
  - peripheral_pulse
  - mucous_membranes
  - capillary_refill_time
  - pain
  - peristalsis
  - abdominal_distension
  - nasogastric_tube
  - nasogastric_reflux
  - nasogastric_reflux_ph
  - rectal_exam_feces
  - abdomen
  - packed_cell_volume
  - total_protein
  - abdominocentesis_appearance
  - abdominocentesis_total_protein
  - lived
na: 0

multitest:
  solver: sgd1
  iters: 500
