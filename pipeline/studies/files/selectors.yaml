claim: Any token selector fits.
scales:
  small:
    - {aspect: [aroma], model: [YOFO], train.selector: [transkimmer, tr-bert, power-bert, ltp]}
  paper:
    - aspect: [appearance, aroma, palate]
      model: [YOFO]
      train.selector: [transkimmer, tr-bert, power-bert, ltp]
