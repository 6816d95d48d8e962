title: Words instead of weights
about: What a written lesson can do that a gradient update cannot, and the other way round.
slides:
  - title: Two ways to learn from a failure
    say: Training turns a failure into a number and nudges the weights. Reflexion turns it into a sentence.
    table:
      - ["", Gradient update, Verbal feedback]
      - [What changes, The weights, The prompt]
      - [The signal, A score, "A cause, and what to do about it"]
      - [It needs, "Many examples, and access to the model", One failure]
      - [It lasts, For every later task, While it is in memory]
      - [You can read it, "No", "Yes, and rewrite it"]

  - show: {demo-palindrome: 2}
    say: Here is a failure. As a score, all it says is one half. As words, it names two inputs that went wrong.

  - show: {demo-palindrome: 3}
    say: The model's lesson repeats those inputs, and does not say what they have in common.

  - before: {demo-palindrome: 3}
    question:
      ask: With that lesson in memory, what will the second attempt do?
      options: [Ignore case and spaces, Treat the two inputs specially, Stay the same]
      right: Stay the same
    show: {demo-palindrome: 5}
    say: The code is the same, character for character. The lesson gave it nothing to act on.

  - show: {demo-palindrome: 3}
    exercise: true
    say: Write a better reflection than the model did, and see what the actor makes of it.

  - show: {demo-palindrome: 6, demo-palindrome-edit: 5}
    say: A lesson is only text, so it can be replaced. One that names the cause gets another test to pass.

  - show: {demo-palindrome-edit: 8}
    say: That lesson stays in memory, and the third attempt follows all of it. No weight has changed.

  - show: {demo-root: 5, demo-root-cause: 5, demo-root-plan: 5}
    say: The reflection prompt shapes the lesson. Here two of three prompts lead to a fix.

  - title: What words cannot do
    lit: [memory]
    say: Clear the memory, and the model is exactly as it was.
    points:
      - A lesson can point the model at something that it already knows how to do.
      - It cannot give it a skill that it lacks.
      - Memory shares the prompt with the task, so only a few lessons fit.
