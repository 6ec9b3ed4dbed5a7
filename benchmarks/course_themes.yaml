# The six categories of the course reviews' annotators. A model wrote the descriptions.
format_version: 1
themes:
  - name: course
    description: the course as a whole, its level, its pace, and what one learns from it
  - name: assignments
    description: the assignments, quizzes, exercises, homework and projects
  - name: presentation
    description: the lectures, videos, slides and audio, and how things are explained
  - name: faculty
    description: the instructor, professor, teacher or mentors, and their support
  - name: material
    description: the content, readings and materials, and whether they are up to date
  - name: grades
    description: the grading, scores, peer review and feedback
