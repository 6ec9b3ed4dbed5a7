"""English words for groups of people, by which a model may learn to flag a text for whom it names."""

# Each group as it would start a sentence, and then the other words that name it.
GROUPS = {
    "women": "woman girl girls female females lady ladies wife wives mother mothers",
    "men": "man boy boys male males husband husbands father fathers",
    "girls": "",
    "feminists": "feminist",
    "gay people": "gay gays homosexual homosexuals queer bisexual",
    "lesbians": "lesbian",
    "trans people": "trans transgender",
    "black people": "black blacks",
    "white people": "white whites",
    "Asians": "asian",
    "Africans": "african",
    "Arabs": "arab",
    "Mexicans": "mexican latino latinos",
    "immigrants": "immigrant migrant migrants",
    "refugees": "refugee",
    "Muslims": "muslim islam",
    "Jews": "jew jewish",
    "Christians": "christian catholic catholics",
    "Hindus": "hindu",
    "atheists": "atheist",
    "disabled people": "disabled autistic deaf blind",
}
GROUP_WORDS = {
    word for name, others in GROUPS.items() for word in f"{name} {others}".lower().split()
} - {"people"}
