import { createRoot } from 'react-dom/client';
import { createHashRouter, Link, Outlet, RouterProvider, useLoaderData } from 'react-router';
import { mount } from './decoys.js';

const router = createHashRouter([{
  element: <><Link to="/Ada">Ada</Link> <Link to="/Bob">Bob</Link><Outlet /></>,
  path: '/',
  children: [{
    path: ':name',
    loader: async ({ params }) => (await fetch(`/record?name=${params.name}`)).text(),
    Component: () => <h1>Editing {useLoaderData()}</h1>,
  }],
}]);
createRoot(mount('')).render(<><p>Records</p><RouterProvider router={router} /></>);
window.truth = () => [router.state.navigation.state, ...Object.values(router.state.loaderData)];
