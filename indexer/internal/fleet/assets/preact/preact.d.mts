// preact.mjs is dist/preact.mjs of the npm package preact 11.3.1, unchanged. These are the types of what the page uses.

export type VNode = { type: unknown; props: unknown };
export type Child = VNode | string | number | boolean | null | undefined | Child[];

export function h(tag: string, attributes: Record<string, unknown> | null, ...children: Child[]): VNode;
export function render(tree: Child, parent: Element): void;
