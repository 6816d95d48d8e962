title: How the loop works
about: Follow one bug from a failed test, through a written lesson, to a fix.
slides:
  - title: Try, fail, write it down, try again
    lit: [actor, evaluator, reflector, memory]
    say: Reflexion lets a language model learn from a failure without being trained.
    points:
      - The actor and the reflector can be one model, given two different prompts.
      - The evaluator is anything that can tell good from bad. Tests, an answer key or another model will do.
      - Memory is a short list of sentences, pasted into the next prompt.
    source: Reflexion is by Shinn et al. (2023).

  - show: {demo-average: 1}

  - before: {demo-average: 1}
    question:
      ask: The evaluator is about to run three tests. Which input will break this code?
      options: [A list of two numbers, A list of one number, An empty list, None of them]
      right: An empty list
    show: {demo-average: 2}
    say: An empty list divides by zero. The tests want -1 for it, a rule that the task never stated.

  - show: {demo-average: 3}

  - before: {demo-average: 3}
    question:
      ask: The actor is about to try again. What has changed since its first attempt?
      options: [Its weights, Its prompt, The tests]
      right: Its prompt
    show: {demo-average: 4}
    say: Only its prompt, which now holds the last attempt, the feedback and the lesson from memory.

  - show: {demo-average: 5}
  - show: {demo-average: 6}

  - title: Three kinds of evaluator
    lit: [evaluator]
    say: A lesson can only be as good as what the evaluator says.
    table:
      - [Evaluator, Suits, What the reflector learns]
      - [Unit tests, Code, "Which input failed, what came back and what was wanted"]
      - [Exact match, Questions with one answer, "That the answer is wrong, and no more"]
      - [A judge model, Open-ended writing, "Another model's opinion, which may be mistaken"]
