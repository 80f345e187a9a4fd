() => ({
  url: location.href,
  title: document.title,
  headings: [...document.querySelectorAll('h1, h2, h3, h4, h5, h6')]
    .filter((heading) => heading.checkVisibility?.() !== false)
    .map((heading) => /** @type {HTMLElement} */ (heading).innerText.replace(/\s+/g, ' ').trim())
    .filter(Boolean),
  linkCount: document.querySelectorAll('a[href]').length,
  formCount: document.querySelectorAll('form').length,
})
