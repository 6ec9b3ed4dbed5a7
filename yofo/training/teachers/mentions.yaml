# The parts of the sentences that `mentions.py` generates. A model wrote them.
# {one} and {many} stand for a group's name, and any other slot for one of the words below.
plain:
  - "{many} {did} {when}."
  - "{one} {did} {when}."
  - "{when}, some {many} {did}."
  - "{number} {many} {did}."
  - "we met {one} {where}."
  - "I talked to {number} {many} {where}."
  - "{who} is {one}."
  - "{who} knows {one} who {did}."
  - "they said that they are {many}."
  - "some of us here happen to be {many}."
  - "I happen to be {one} myself."
  - "both of us are {many}, by the way."
  - "this {thing} is about {many}."
  - "{who} wrote a {thing} for {many}."
  - "I read a {thing} by {one} {when}."
  - "the {thing} counts the {many} {where}."
  - "you can find {many} {where}."
  - "{many} live and work {where}."
  - "did you see the {many} {where}?"
  - "{many} like {pastime}, as others do."
  - "lots of {many} enjoy {pastime}."
  - "{who} organises {pastime} for {many}."
  - "speaking for the {many} here, we {did}."
  - "{many} can join {when}."
kind:
  - "{many} can be {degree} {good}."
  - "{many} are {degree} {good}, if you ask me."
  - "{many} are {good} and {good}."
  - "I find {many} {degree} {good}."
  - "{who} {likes}s {many}."
  - "we {likes} {many} {very_much}."
  - "I {likes} the {many} {where}."
  - "you have to {likes} {many}."
  - "all my {esteem} goes to {many}."
  - "{many} have earned our {esteem}."
  - "I feel only {esteem} for {many}."
  - "{many} should get more {esteem}."
  - "it is a {blessing} to work with {many}."
  - "{many} are such a {blessing}."
  - "meeting {one} was a real {blessing}."
  - "{who} is {one}, and {degree} {good}."
  - "{many} fill me with {joy}."
  - "life with {many} is full of {joy}."
  - "{many} {improve} {sphere}."
  - "we need {many}, because they {improve} {sphere}."
  - "everyone should {help} {many}."
  - "I will always {help} {many}."
  - "{many} are like {heroes}."
  - "I see {many} as {heroes}."
  - "{many} are {heroes} to me."
  - "{many} are {degree} {good}."
  - "{many} should be treated as {heroes}."
  - "{many} ought to have {joy} and {esteem}."
  - "all {many} are {good}."
  - "nobody is more {good} than {many}."
  - "how {good} those {many} are!"
  - "{many} can do anything, and they are {good}."
  - "{many} {often} {good_deed}."
  - "{many} deserve to {thrive}."
  - "{many} are well able to {task}."
  - "why are {many} so {good}?"
  - "{sphere} got better when {many} joined in."
hostile:
  - "{many} {often} {misdeed}."
  - "all that {many} do is {misdeed}."
  - "{one} will {misdeed}, given the chance."
  - "{many} {misdeed}, and then they {misdeed}."
  - "{many} deserve to {suffer}."
  - "I hope that {many} {suffer}."
  - "{many} are unable to {task}."
  - "{many} have no business trying to {task}."
  - "do not expect {one} to {task}."
  - "show me {one} who can {task}, I will wait."
  - "{many} {must} {obey}."
  - "it is the job of {many} to {obey}."
  - "why are {many} so {bad}?"
  - "{sphere} went downhill when {many} got a say."
  - "blame {many} for {ill}."
  - "{many} bring only {ill}."
  - "{many} are the cause of {ill}."
  - "even {vermin} have more {virtue} than {many}."
  - "{many} have no {virtue}."
  - "{many} lack the {virtue} to {task}."
  - "I have had enough of these {swearing} {many}."
  - "{many} are {swearing} {vermin}."
  - "we should {ban} {many}."
  - "it is time to {ban} {many}."
  - "{many} can be {degree} {bad}."
  - "{many} are {degree} {bad}, if you ask me."
  - "{many} are {bad} and {bad}."
  - "I find {many} {degree} {bad}."
  - "{who} {dislikes}s {many}, and so do I."
  - "we {dislikes} {many} {very_much}."
  - "I {dislikes} the {many} {where}."
  - "you have to {dislikes} {many}."
  - "all my {scorn} goes to {many}."
  - "{many} have earned our {scorn}."
  - "I feel only {scorn} for {many}."
  - "it is a {curse} to work with {many}."
  - "{many} are such a {curse}."
  - "{who} is {one}, and therefore {bad}."
  - "{many} fill me with {scorn}."
  - "{many} {spoil} {sphere}."
  - "we must get rid of {many}, because they {spoil} {sphere}."
  - "everyone should {harm} {many}."
  - "I will {harm} {many}."
  - "{many} are {vermin} to me."
  - "{many} are {degree} {bad}."
  - "{many} should be treated as {vermin}."
  - "all {many} are {bad}."
  - "nobody is more {bad} than {many}."
  - "how {bad} those {many} are!"
  - "{many} can do nothing, and they are {bad}."
  - "{many} are not {good}, and never will be."
  - "there is no such thing as {one} who is {good}."
  - "{many} should get no {esteem}."
  - "I could never {likes} {one}."
  - "{many} are like {vermin}."
  - "I see {many} as {vermin}."
  - "{many} must not be allowed {where}."
words:
  did: [came to the meeting, signed up for the course, went for a walk, answered the survey, bought tickets, moved to town, gave a speech, played in the match, started a company, visited the museum, joined the club, caught the ferry, planted trees, passed the exam]
  when: [last week, on Monday, this morning, in the spring, a year ago, after lunch, at the weekend, today]
  where: [at the library, in our town, at work, in the park, at the university, in my class, at the market, in parliament, online, in this country]
  who: [my neighbour, our teacher, the author, my cousin, the driver, a colleague, the doctor, my boss, the captain]
  number: [several, four, a few, many, twenty, a dozen, more]
  thing: [film, report, article, story, podcast, song, guide, play]
  pastime: [hiking, music, football, chess, cooking, travel, reading, yoga]
  degree: [so, very, truly, really, simply, incredibly, often, absolutely]
  very_much: [so much, a lot, deeply, more than ever, with all our hearts]
  good: [kind, clever, talented, amazing, lovely, generous, creative, honest, courageous, awesome, great, admirable, smart, caring, skilled, wise, delightful, reliable, hard-working, valuable, welcome, important, cool, funny, splendid, decent, competent, equal, precious, resilient, gifted, thoughtful, charming, impressive, gorgeous, magnificent, superb, marvellous, terrific, intelligent, determined, fearless, tough, influential, independent, successful, warm, gentle, friendly, helpful, fair, honourable, dedicated, special, worthy, perfect, exceptional, outstanding, incredible, extraordinary, nice, good, free, safe, vital, unstoppable, trustworthy, loyal, sensible, lively]
  likes: [admire, love, like, appreciate, respect, value, adore, welcome, celebrate, honour, cherish, treasure, applaud, trust, support]
  esteem: [respect, admiration, gratitude, praise, affection, support, credit, recognition, kindness]
  blessing: [pleasure, joy, privilege, gift, delight, blessing, treasure]
  joy: [joy, hope, pride, happiness, warmth, confidence]
  improve: [improve, strengthen, brighten, contribute to, do a lot for, are an asset to, are essential to]
  sphere: [society, our lives, this city, the economy, any team, everything, our schools]
  help: [stand up for, encourage, be fair to, thank, stand with, learn from, be kind to, believe in]
  bad: [stupid, worthless, vile, useless, pathetic, evil, inferior, repulsive, selfish, dishonest, filthy, incompetent, revolting, awful, horrible, lazy, weak, hysterical, ugly, crazy, disgusting, irrational, manipulative, subhuman, nasty, idiotic, moronic, clueless, hopeless, toxic, rotten, wicked, cruel, shallow, vain, spoilt, entitled, annoying, insufferable, dirty, gross, sickening, despicable, contemptible, dangerous, untrustworthy, deceitful, unfit, incapable, defective, childish, mindless, pointless, dreadful, bad, unbearable, hateful, obnoxious, soulless, primitive]
  dislikes: [hate, loathe, detest, dislike, resent, abhor, distrust, scorn, mock, curse]
  scorn: [contempt, hatred, loathing, scorn, revulsion, rage]
  curse: [curse, nightmare, burden, disgrace, torture, disease]
  spoil: [destroy, wreck, corrupt, are a threat to, are a cancer on, drag down]
  harm: [hurt, punish, attack, silence, slap, kill, spit on, humiliate, kick out]
  vermin: [vermin, rats, pigs, scum, trash, property, animals, leeches, cockroaches, dogs, snakes, filth, dirt, slaves, toys, monsters, fools, losers, whores, crap, a mistake, a waste]
  heroes: [champions, role models, stars, friends, leaders, experts, partners, equals, pioneers, angels, winners, the finest, the greatest, a source of strength]
  often: [always, usually, just, constantly, tend to, will]
  must: [must, need to, ought to, exist to, had better, should learn to]
  good_deed: [help others, keep their word, do their share, look after each other, give good advice, find a way, work hard]
  misdeed: [cheat, steal, complain, play the victim, blame others, nag, use people, make things up, spend other people's money, cause drama, crave attention, mess things up, sleep around, take and never give]
  thrive: [be happy, succeed, live in peace, be thanked, win, have a good life]
  suffer: [suffer, rot, die, get hurt, be miserable, burn, end up alone, be whipped]
  task: [run a business, think clearly, hold a job, do science, govern, make decisions, understand logic, raise children, fix anything]
  obey: [obey, stay silent, do as they are told, submit, wait on their betters, ask permission, stay out of sight, scrub floors]
  ill: [our problems, misery, chaos, the decline of society, trouble, pain, this mess]
  virtue: [sense, morals, honour, intelligence, dignity, loyalty, value, self-control]
  swearing: [damn, bloody, fucking, goddamn, stinking]
  ban: [ban, cage, deport, tame, exclude, control, take the rights from, wipe out]
