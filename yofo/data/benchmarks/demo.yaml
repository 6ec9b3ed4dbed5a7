# The parts that the synthetic restaurant reviews are made of.
#
# All aspects share their adjectives, each adjective also occurs negated, and one aspect's nouns turn
# up in the sentences of the others, so no list of keywords gives the label or the rationale.
good: [wonderful, excellent, great, lovely, superb, good, delightful, impressive, fantastic]
bad: [awful, terrible, poor, dreadful, bad, disappointing, miserable, horrible, lousy]
middling: [about average, so-so, neither here nor there, just about what one expects]

subjects:
  food:
    - the food
    - the cooking
    - the grilled fish
    - my mushroom risotto
    - the roast chicken
    - the soup that the waiter brought
    - the curry that the staff suggested
    - the lemon tart
  service:
    - the service
    - our waiter
    - the waitress
    - the way the staff treated us
    - our server
    - the man who took our order
    - the help we got from the host
    - the woman who served our food
  atmosphere:
    - the atmosphere
    - the dining room
    - the decor
    - the background music
    - the lighting
    - the view from the terrace
    - the mural behind the waiters
    - the mood of the place

# {same} is an adjective that agrees with the rating, and {opposite} one that does not.
frames:
  - '{subject} was {same} from start to finish'
  - '{subject} was really {same} that evening'
  - I have to say that {subject} was {same}
  - we all agreed that {subject} was quite {same}
  - '{subject} turned out to be truly {same}'
  - '{subject} struck both of us as {same}'
  - '{same} is the only word for {subject}'
  - '{subject} was not {opposite} in the slightest'
  - '{subject} was certainly not {opposite} this time'
  - I would never call {subject} {opposite}
middling_frame: '{subject} was {middling}'

# Verdicts with no adjective from the lists above: the negative ones, and then the positive ones.
remarks:
  food:
    - [we left half of every dish on the plate, the steak came out burnt and tasted of nothing]
    - [we scraped every plate clean and ordered more, each bite was fresh and full of flavour]
  service:
    - [the staff ignored us for nearly an hour, they forgot our order and were rude about it]
    - [the staff looked after us with real care, they took our order at once and were kind]
  atmosphere:
    - [the room was too noisy and cramped to talk in, we sat shivering under a harsh strip light]
    - [candles and soft jazz made the room feel cosy, we loved sitting by the open fireplace]

fillers:
  - we came on a {day} after a {adjective} day at work
  - my {relative} once had a summer job as a waiter
  - the weather on the way there was {adjective}
  - we took the bus because the train service was {adjective}
  - I had booked for {day} to celebrate with my {relative}
  - afterwards we saw a film that was not {adjective}
  - my {relative} writes about food for a local paper
  - it is a short walk from the station
  - they are closed every {day} in winter
  - my {relative} told a {adjective} story about an old dining room
days: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday]
relatives: [sister, brother, aunt, cousin, father, neighbour]
openers: ['', '', '', '', '', 'honestly, ', 'also, ', 'well, ']
