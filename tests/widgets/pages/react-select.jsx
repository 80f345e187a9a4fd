import { createRoot } from 'react-dom/client';
import Select from 'react-select';
import AsyncSelect from 'react-select/async';
import Creatable from 'react-select/creatable';
import { CITIES, mount } from './decoys.js';

const options = CITIES.map((label) => ({ label, value: label.toLowerCase(), isDisabled: label === 'Paris' }));
const chosen = {};
const named = (name) => ({ 'aria-label': name, onChange: (value) => (chosen[name] = [value ?? []].flat().map((one) => one.label)) });
const search = (text) => new Promise((resolve) => setTimeout(resolve, 400, options.filter(({ label }) => label.includes(text))));
createRoot(mount()).render(<>
  <Select {...named('Search')} options={options} isClearable />
  <Select {...named('Plain')} options={options} isSearchable={false} />
  <Select {...named('Portal')} options={options} menuPortalTarget={document.body} defaultValue={options[0]} />
  <Select {...named('Many')} options={options} isMulti />
  <AsyncSelect {...named('Remote')} loadOptions={search} />
  <Creatable {...named('Creatable')} options={options} />
  <Select aria-label="Stuck" options={options} value={options[0]} />
</>);
window.truth = () => chosen;
