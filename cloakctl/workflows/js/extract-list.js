(/** @type {string} */ selector) => [...document.querySelectorAll(selector)]
  .filter((item) => item.checkVisibility?.() !== false)
  .map((item) => {
    /** @type {HTMLAnchorElement | null} */
    const link = item.closest('a[href]') ?? item.querySelector('a[href]');
    return {
      text: (/** @type {HTMLElement} */ (item).innerText ?? item.textContent).replace(/\s+/g, ' ').trim(),
      href: typeof link?.href === 'string' ? link.href : null,
    };
  })
